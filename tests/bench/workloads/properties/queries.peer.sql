-- name: contains
SELECT count(*) FROM Events WHERE (Properties ->> 'plan') = 'team' AND (Properties ->> '$.device.os') = 'iOS';
-- name: has_key
SELECT count(*) FROM Events WHERE json_exists(Properties, '$.coupon');
