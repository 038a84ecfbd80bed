d::timestamp, d::timestamptz, t::date, t::timestamptz, z::date, z::timestamp, date(z), d::text, t::text, z::text
d::text::date, t::text::timestamp, z::text::timestamptz, 'infinity'::date::timestamp, '-infinity'::timestamptz::date
timestamp '2022-06-01T10:20:00Z', timestamptz '2022-06-01T10:20:00.5+05:30', timestamptz '2022-06-01 10:20 Asia/Tokyo', timestamptz '2022-06-01 10:20 PST'
date '20220601', date 'June 1, 2022', date '1 Jun 2022', date '2022/6/1', timestamp '2022-06-01 24:00', timestamp '2022-06-01 1:02 pm', timestamp 'epoch'
current_date = 'today', now() = 'now', date 'tomorrow' - date 'yesterday', current_timestamp::date - current_date, localtimestamp::date - current_date
d + j, j + d, d - 400, d - date '2000-01-01', d - '1999-12-31', d + interval '1 month', d - interval '1 year 1 day 1 hour', interval '90 min' + d
t + interval '1 month', t - interval '13 months 2 days', t + '36 hours', t + j * interval '1.5 days', t - timestamp '2022-01-01 06:00', t - d
z + interval '1 day', z + interval '24 hours', z - interval '1 day', z + interval '1 mon -1 day 1 sec', z - timestamptz '2022-03-12 12:00', z - t
age(t, timestamp '2000-01-31 18:00'), age(d::timestamp, t), age(z, timestamptz '2022-03-01'), age(current_date::timestamp), isfinite(d), isfinite(timestamp 'infinity')
interval '1 year 2 mons 3 days 04:05:06.5', interval '-1.5 weeks', interval '1.75 months ago', interval 'P1Y2M3DT4H5M6S', interval '1-2', interval '3 4:05', interval '60 second'
interval '3' month, interval '90' day, interval '1' year, interval '-1 day +2 hours', interval '0', interval '100:00:01', '5 ms'::text::interval
interval '1 mon 1 day 1 hour' * (j / 7.0::float8), interval '1 mon 10 days' / j, -(t - d), (t - d) + interval '1 mon', (t - d) - interval '25 hours'
interval '1 day' = interval '24 hours', interval '1 mon' > j * interval '5 days', justify_hours(j * interval '27 hours -1 day'), justify_days(j * interval '35 days'), justify_interval(j * interval '1 mon -1 hour')
extract(year FROM d), extract(quarter FROM d), extract(month FROM d), extract(day FROM d), extract(week FROM d), extract(isoyear FROM d), extract(epoch FROM d)
extract(dow FROM d), extract(isodow FROM d), extract(doy FROM d), extract(decade FROM d), extract(century FROM d), extract(millennium FROM d)
extract(hour FROM t), extract(minute FROM t), extract(second FROM t), extract(milliseconds FROM t), extract(microseconds FROM t), extract(epoch FROM t), extract(year FROM t)
extract(hour FROM z), extract(day FROM z), extract(year FROM z), extract(epoch FROM z), extract(timezone FROM z), extract(timezone_hour FROM z), extract(timezone_minute FROM z)
extract(day FROM t - d), extract(hour FROM t - d), extract(second FROM t - d), extract(epoch FROM t - d), extract(epoch FROM age(t, d)), extract(year FROM age(t, d)), extract(month FROM age(t, d))
date_part('year', d), date_part('hour', d), date_part('second', t), date_part('epoch', z), date_part('YEAR', timestamp '-infinity'), extract(month FROM date 'infinity'), extract(year FROM d) / 10
date_part(CASE WHEN a THEN 'month' WHEN b THEN 'day' END, t), date_trunc(CASE WHEN a THEN 'month' ELSE 'hour' END, z)
date_trunc('millisecond', t), date_trunc('second', t), date_trunc('minute', t), date_trunc('hour', t), date_trunc('day', t), date_trunc('week', t)
date_trunc('month', t), date_trunc('quarter', t), date_trunc('year', t), date_trunc('decade', t), date_trunc('century', t), date_trunc('millennium', t)
date_trunc('hour', z), date_trunc('day', z), date_trunc('week', z), date_trunc('month', z), date_trunc('year', d), date_trunc('day', z, 'Asia/Kathmandu'), date_trunc('day', timestamp 'infinity')
date_trunc('hour', t - d), date_trunc('year', age(t, d)), date_trunc('day', age(t, d))
date_bin('15 minutes', t, '2001-01-01 00:02:30'), date_bin(interval '60 second', t, timestamp '1970-01-01T00:00:00Z'), date_bin('7 days', z, '2022-01-03'), date_bin('1 day 1 sec', t, t - '25 hours'::interval)
t AT TIME ZONE 'America/New_York', t AT TIME ZONE 'europe/berlin', t AT TIME ZONE 'UTC', t AT TIME ZONE 'America/Sao_Paulo', t AT TIME ZONE 'PST', t AT TIME ZONE '+02:00'
z AT TIME ZONE 'America/New_York', z AT TIME ZONE 'Australia/Lord_Howe', z AT TIME ZONE interval '-03:30', d AT TIME ZONE 'Asia/Tokyo', z AT TIME ZONE (CASE WHEN a THEN 'UTC' ELSE 'Asia/Kolkata' END)
make_date(2024, 2, id), make_date(-44, 3, 15), make_timestamp(2022, 3, 13, 2, id, 1.5), make_timestamptz(2022, 11, 6, 1, 30, 0), make_timestamptz(2022, 6, 1, 0, 0, 0, 'Asia/Tokyo')
make_interval(1, j, 2, 3, 4, 5, 6.5), make_interval(0, 0, 0, j), to_timestamp(i), to_timestamp(1654078800.123456), to_timestamp('Infinity'::float8)
to_char(d, 'YYYYMM'), to_char(t, 'YYYY-MM-DD HH24:MI:SS.US'), to_char(t, 'HH12:MI am, HH P.M. MS FF1 FF4 SSSS'), to_char(d, 'Y,YYY YYY YY Y CC BC a.d. Q J')
to_char(d, 'Month MONTH month Mon MON mon|Day DAY day Dy DY dy|RM rm'), to_char(d, 'FMMonth FMDDth, FMYYYY FMDay TMMonth'), to_char(d, 'DDD D ID W WW IW IYYY IY IDDD DDTH')
to_char(z, 'yyyy-mm-dd"T"hh24:mi TZ tz OF TZH:TZM'), to_char(t, 'TZ|OF'), to_char(t, '"Quarter" Q \"YYYY\" é'), to_char(t, ''), to_char(timestamp 'infinity', 'YYYY'), to_char(t, p)
to_char(interval '1 year 2 mons 3 days 26:05:06.789', 'YYYY MM DD HH24 HH12 MI SS MS'), to_char(j * interval '61 min', 'HH24:MI')
to_date('20220601', 'YYYYMMDD'), to_date('01 Jun 2022', 'DD Mon YYYY'), to_date('1/6/22', 'DD/MM/YY'), to_date('1.6.70', 'DD-MM-YY'), to_date('2022', 'YYYY'), to_date('2022-152', 'YYYY-DDD')
to_date('Wednesday,  JUNE 1st 2022', 'Day, Month DDth YYYY'), to_date('2020-53-7', 'IYYY-IW-ID'), to_date('2459732', 'J'), to_date('44 BC VIII', 'YYYY BC RM'), to_date(to_char(d, 'DDMMYYYY BC'), 'DDMMYYYY BC'), to_date('2022-06', 'YYYY-MM-DD')
to_timestamp('2022-03-13 02:30:15.25', 'YYYY-MM-DD HH24:MI:SS.MS'), to_timestamp('06/01/2022 12:05 AM', 'MM/DD/YYYY HH12:MI PM'), to_timestamp('2022-06-01T10:20 -05:30', 'YYYY-MM-DD"T"HH24:MI TZH:TZM'), to_timestamp('2022 3661', 'YYYY SSSS')
t + interval '290000 years' + interval '290000 years' -- fails: timestamp is out of range
d - 10000000 -- fails: date is out of range
t - timestamp 'infinity' -- fails: Cannot subtract infinite
(t - d) / 0 -- fails: division by zero
t + t -- fails: timestamp + timestamp does not exist
extract(hour FROM d) -- fails: "hour" is not supported for type date
extract(fortnight FROM t) -- fails: "fortnight" is not supported
extract(timezone FROM t) -- fails: "timezone" is not supported for type timestamp
date_trunc('dow', t) -- fails: "dow" is not supported
date_bin('1 month', t, '2000-01-01') -- fails: no months
date_bin('0 sec', t, '2000-01-01') -- fails: greater than zero
t AT TIME ZONE 'Mars/Olympus' -- fails: "Mars/Olympus" is not known
make_date(2023, 2, 29) -- fails: 2023-02-29 is out of range
make_timestamp(2023, 1, 1, 25, 0, 0) -- fails: is out of range
to_date('2023-02-29', 'YYYY-MM-DD') -- fails: out of range in "2023-02-29"
to_date('2023-xx-01', 'YYYY-MM-DD') -- fails: no valid value for MM
to_timestamp('13:00', 'HH:MI') -- fails: out of range
interval '1 fortnight' -- fails: is not a valid interval
to_timestamp('2024-12-18 10:20:30', 'YYYY-MM-DD"T"HH24:MI:SS'), to_timestamp('2024-12-18T10:20:30Z', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'), to_timestamp('2024-12-18   10:20', 'YYYY-MM-DD" at "HH24:MI'), to_date('2024 y 12 m', 'YYYY "y" MM "m"'), to_timestamp('2024-12-18 10', 'YYYY-MM-DDTHH24')
to_timestamp('10:20:30.789', 'HH24:MI:SS.FF1'), to_timestamp('2024 30.75', 'YYYY SS.FF1'), to_timestamp('1999 30.75', 'YYYY SS.FF1'), to_timestamp('2024 59.9996', 'YYYY SS.FF3'), to_timestamp('2024 30.123456', 'YYYY SS.FF5'), to_timestamp('2024 30.020.001230', 'YYYY SS.MS.US')
to_date('21 24', 'CC YY'), to_date('20 00', 'CC YY'), to_date('21', 'CC'), to_date('2 BC', 'CC BC'), to_date('2,024 3', 'Y,YYY MM'), to_date('-44-03-15', 'YYYY-MM-DD'), to_date('2020 53 Sun', 'IYYY IW Dy'), to_date('2024 2 3', 'YYYY MM W'), to_date('2024/ 6', 'FXYYYY  MM')
to_timestamp('2024-06-01 10:20-0530', 'YYYY-MM-DD HH24:MITZHTZM'), to_timestamp('2024-06-01 10 -05', 'YYYY-MM-DD HH24 TZH'), to_timestamp('2024-06-01 10-05', 'YYYY-MM-DD HH24 TZH'), to_timestamp('2024 2030', 'YYYY SSSS')
make_timestamptz(2024, 7, 1, 12, 0, 0, '+02:00'), make_timestamptz(2024, 7, 1, 12, 0, 0, '-0530'), make_timestamptz(2024, 7, id, 12, 0, 0, CASE WHEN a THEN '+2' WHEN b THEN 'UTC+2' ELSE 'CET' END)
z AT TIME ZONE 'CET', t AT TIME ZONE 'MET', timezone('EET', z), timezone('+2', z), timezone('-0:30', t), timezone('UTC-5:30:15', z), date_trunc('day', z, 'WET'), date_trunc('day', z, '+02:00'), timestamptz '2024-07-01 12:00 MET'
make_timestamptz(2024, 7, 1, 12, 0, 0, '02:00') -- fails: an offset with its sign
to_date('2024 10 3', 'IYYY IW DD') -- fails: cannot mix
to_date('152', 'DDD') -- fails: no year
to_date('2024 6 Jul', 'YYYY MM Mon') -- fails: contradicts
to_date('2024-06-01 25', 'YYYY-MM-DD HH24') -- fails: out of range
(t, t + interval '1 day') OVERLAPS (d, interval '36 hours'), (z, d) OVERLAPS (t, t), (d, d + j) OVERLAPS (date '2022-01-01', NULL), (NULL, t) OVERLAPS (t, t + j * interval '1 day'), (date '2022-01-01', '2022-02-01') OVERLAPS ('2022-02-01', '2022-03-01')
make_interval(days => j), make_interval(1, secs => 1.5, mins => j), make_timestamp(2022, 3, sec => 0, min => id, hour => 1, mday => 2), make_timestamptz(2022, 6, 1, 0, 0, timezone => 'Asia/Tokyo', sec => 1)
(t::time, time '12:00') OVERLAPS (time '11:00', interval '2 hours'), (t::timestamp(0), t + interval '1 day') OVERLAPS (d, d + 1)
