{{ config(materialized='table', schema='marts') }}

select id, name::varchar(20) as name from {{ ref('products') }}
