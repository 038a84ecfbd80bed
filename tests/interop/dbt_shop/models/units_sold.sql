{{ config(materialized='incremental', unique_key='product', incremental_strategy='merge') }}

select product, sum(units) as units from {{ ref('sales') }} group by 1
