{{ config(materialized='incremental', unique_key='id', on_schema_change='append_new_columns') }}

select id, day, amount {% if is_incremental() %}, name {% endif %}
from {{ ref('priced_sales') }}
{% if is_incremental() %} where day >= (select max(day) from {{ this }}) {% endif %}
