shop:
  target: orrery
  outputs:
    orrery:
      type: postgres
      host: 127.0.0.1
      port: "{{ env_var('ORRERY_PORT') | as_number }}"
      dbname: orrery
      schema: shop
      user: dbt
      password: ""
      threads: 4
