select s.id, s.day, p.name, s.units * p.price as amount
from {{ ref('sales') }} s join {{ ref('products') }} p on p.id = s.product
