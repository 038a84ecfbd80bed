models:
  - name: sales
    description: One row for each sale.
    columns:
      - name: id
        description: The receipt's number.
        data_tests: [unique, not_null]
      - name: product
        data_tests:
          - relationships:
              arguments: {to: "ref('products')", field: id}
              config: {store_failures: true}
  - name: catalogue
    config:
      contract: {enforced: true}
    columns:
      - name: id
        data_type: integer
        constraints: [{type: primary_key}]
      - name: name
        data_type: varchar(20)
        constraints: [{type: not_null}]

unit_tests:
  - name: amount_is_units_times_price
    model: priced_sales
    given:
      - input: ref('sales')
        rows: [{id: 1, product: 7, units: 3}]
      - input: ref('products')
        rows: [{id: 7, price: 1.5}]
    expect:
      rows: [{id: 1, amount: 4.5}]
