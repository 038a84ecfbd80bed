-- A month of page views, a third of --rows, and advertising clicks. No table has a key.
-- Referrers and phrases repeat, and most URLs do not.
CREATE MACRO visitor_id(n) AS (draw(n, 0) >> 1)::BIGINT * (1 - 2 * pick(n, 1, 2));
CREATE MACRO moment(i, salt) AS TIMESTAMP '2022-07-01' + to_seconds(pick(i, salt, 31 * 86400));
CREATE MACRO word(i, salt) AS
  ['ka', 'lo', 'mi', 'ne', 'po', 'ru', 'sa', 'ti', 've', 'zo', 'bra', 'cle', 'dor', 'fin', 'gal', 'hum'][1 + pick(i, salt, 16)]
  || ['ber', 'con', 'del', 'fax', 'gon', 'lin', 'mar', 'nel', 'pin', 'ret', 'sol', 'tum'][1 + pick(i, salt + 1, 12)]
  || ['', 's', 'ing', 'er', 'ed', 'ia'][1 + pick(i, salt + 2, 6)];
CREATE MACRO page_url(n) AS 'https://' || word(pick(n, 20, 3000), 21) || '.example/' || word(n, 24) || '/' || word(n, 27) || '-' || n;
CREATE MACRO tracking(i) AS CASE WHEN pick(i, 30, 5) > 0 THEN '?from=' || lower(hex(draw(i, 31) >> 32)) ELSE '' END;
CREATE MACRO search_phrase(n) AS word(n, 33) || ' ' || word(n, 36);
CREATE TABLE hits AS
SELECT (1 + skewed(i, 3, 50) * skewed(i, 4, 40))::INT site, moment(i, 5) hit_time, visitor_id(person) visitor,
  (1 + skewed(person, 6, 5000))::INT region, pick(person * 2 + pick(i, 7, 2), 8, 4294967296) address, page_url(page) || tracking(i) url,
  CASE WHEN pick(i, 9, 3) = 0 THEN page_url(source) END referrer,
  CASE WHEN pick(i, 10, 8) = 0 THEN search_phrase(search) ELSE '' END phrase,
  'Browser ' || skewed(person, 11, 40) browser, pick(person, 12, 2)::INT is_mobile,
  [200, 200, 200, 200, 200, 200, 200, 304, 404, 500][1 + pick(i, 13, 10)] status, (200 + skewed(i, 14, 2000000))::INT bytes,
  -ln((1 + pick(i, 15, 1000000000)) / 1000000001) load_seconds,
  CASE WHEN pick(i, 16, 20) = 0 THEN pick(i, 17, 100000) / 100 ELSE 0 END revenue
FROM (SELECT i, skewed(i, 2, scaled(15, 100)) person, skewed(i, 18, scaled(10, 100)) page, skewed(i, 19, scaled(30, 100)) source,
        skewed(i, 32, scaled(60, 100)) AS search
      FROM range(scaled(3, 100)) t(i));
CREATE TABLE clicks AS
SELECT moment(i, 40) click_time, visitor_id(pick(i, 41, scaled(10, 100))) visitor, (1 + skewed(i, 42, 300))::INT campaign,
  (1 + pick(i, 43, 100000)) / 30000 AS cost
FROM range(scaled(30, 100)) t(i);
