select id, name, price from {{ ref('product') }}
