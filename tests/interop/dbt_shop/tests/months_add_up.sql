select total from (select sum(amount) as total from {{ ref('monthly') }}) months
where total <> (select sum(amount) from {{ ref('priced_sales') }})
