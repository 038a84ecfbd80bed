select id, day, product, units from {{ ref('sale') }}
