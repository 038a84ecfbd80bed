-- A year of product events: as real columns in Flat, and as documents in Events. One event in twenty
-- is a purchase, which alone has an amount; a campaign is null unless there is one.
CREATE TABLE Flat AS SELECT
  TIMESTAMP '2022-01-01' + to_milliseconds(floor(i * 31536e6 / getvariable('rows'))::BIGINT) "Time",
  coalesce(['purchase', 'search', 'search', 'signup', 'click', 'click', 'click'][1 + pick(i, 1, 20)], 'view') "Event",
  ['free', 'starter', 'pro', 'team', 'enterprise'][1 + skewed(i, 2, 5)] Plan,
  chr(65 + (skewed(i, 3, 180) // 26)::INT) || chr(65 + (skewed(i, 3, 180) % 26)::INT) Country,
  'u' || (1000000 + skewed(i, 4, scaled(100, 100)) * 7919 % scaled(100, 100)) UserID,
  left(md5((i // 4 + pick(i, 5, 50))::VARCHAR), 16) SessionID,
  ['/docs/', '/blog/', '/app/', '/pricing/'][1 + pick(i, 6, 4)] || skewed(i, 7, 500) Page,
  skewed(i, 8, 30000)::INT DurationMs,
  pick(i, 9, 10) = 0 Trial,
  ['Android', 'iOS', 'Windows', 'macOS', 'Linux'][1 + skewed(i, 10, 5)] Os,
  ['Chrome', 'Safari', 'Edge', 'Firefox'][1 + skewed(i, 11, 4)] Browser,
  CASE WHEN pick(i, 12, 4) = 0 THEN 'campaign-' || (i * 40 // getvariable('rows') + pick(i, 13, 8)) END Campaign,
  CASE WHEN "Event" = 'purchase' THEN money(100 + skewed(i, 14, 50000)) END Amount,
  CASE WHEN "Event" = 'purchase' AND pick(i, 15, 3) = 0 THEN 'SAVE' || 5 * (1 + pick(i, 16, 6)) END Coupon,
  CASE WHEN "Event" = 'search' THEN pick(i, 17, 100)::INT END Results
FROM range(getvariable('rows')) t(i);
CREATE VIEW Events AS SELECT "Time", "Event", concat(
  '{"plan":"', Plan, '","country":"', Country, '","user_id":"', UserID, '","session_id":"', SessionID,
  '","page":"', Page, '","duration_ms":', DurationMs, ',"trial":', Trial,
  ',"device":{"os":"', Os, '","browser":"', Browser, '"},"campaign":', coalesce('"' || Campaign || '"', 'null'),
  ',"amount":' || Amount::DOUBLE, ',"coupon":"' || Coupon || '"', ',"results":' || Results, '}') Properties
FROM Flat;
