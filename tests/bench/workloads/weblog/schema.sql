CREATE TABLE hits (
  site integer, hit_time timestamp, visitor bigint, region integer, address bigint, url text, referrer text, phrase text,
  browser text, is_mobile integer, status integer, bytes integer, load_seconds double precision, revenue double precision
) WITH (sort_key = 'site, hit_time');
CREATE TABLE clicks (click_time timestamp, visitor bigint, campaign integer, cost double precision) WITH (sort_key = 'click_time');
