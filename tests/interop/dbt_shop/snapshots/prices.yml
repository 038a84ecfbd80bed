snapshots:
  - name: prices
    relation: ref('product')
    config: {unique_key: id, strategy: timestamp, updated_at: changed}
