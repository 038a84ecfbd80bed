-- name: full_names
SELECT first_name, last_name, count(*) AS customers FROM customer WHERE department_id <= 20 GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 20;
-- name: phone_search
SELECT job_id, count(*) AS customers FROM customer WHERE phone_number LIKE '%.555.%' GROUP BY 1 ORDER BY 1;
-- name: richest
SELECT customer_id, first_name, last_name, phone_number, balance FROM customer ORDER BY balance DESC, customer_id LIMIT 50;
-- name: one_customer
SELECT customer_id, last_name, phone_number, begin_date FROM customer WHERE customer_id = 31415;
-- name: surnames_per_employee
SELECT employee_id, count(DISTINCT last_name) AS surnames, min(balance) AS lowest FROM customer WHERE flag3 = 1 OR flag4 = 1 GROUP BY 1 ORDER BY 1;
