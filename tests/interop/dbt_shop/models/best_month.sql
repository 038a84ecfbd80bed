select month from {{ ref('monthly') }} order by amount desc limit 1
