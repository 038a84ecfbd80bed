{{ config(
    materialized='table',
    indexes=[{'columns': ['month'], 'unique': true}],
    post_hook="ALTER TABLE {{ this }} SET (sort_key = 'month')") }}

select {{ dbt.date_trunc('month', 'day') }}::date as month, sum(amount) as amount
from {{ ref('priced_sales') }}
group by 1
