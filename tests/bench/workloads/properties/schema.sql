CREATE TABLE Events (Time timestamp, Event text, Properties jsonb) WITH (sort_key = 'Time');
CREATE TABLE Flat (
  Time timestamp, Event text, Plan text, Country text, UserID text, SessionID text, Page text,
  DurationMs integer, Trial boolean, Os text, Browser text, Campaign text,
  Amount numeric(12,2), Coupon text, Results integer
) WITH (sort_key = 'Time');
