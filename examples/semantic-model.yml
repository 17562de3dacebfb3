# The semantic model of the example dataset.
models:
  orders:
    time: order_date
    entities:
      order: {type: primary, expr: order_id}
      customer: customer_id
      product: product_id
    dimensions:
      order_date: {grain: day}
      channel:
      ship_country:
      status:
    measures:
      amount: revenue
      order_rows: {agg: count, expr: order_id}
  customers:
    entities:
      customer: {type: primary, expr: customer_id}
    dimensions:
      segment:
      country:
  products:
    entities:
      product: {type: primary, expr: product_id}
    dimensions:
      category:

metrics:
  net_sales:
    description: Revenue, without the orders that were returned.
    synonyms: [turnover]
    measure: amount
    filter: "{{ Dimension('order__status') }} != 'Returned'"
  order_count: order_rows
  returned_orders:
    measure: order_rows
    filter: "{{ Dimension('order__status') }} = 'Returned'"
  return_rate:
    expr: 100.0 * coalesce(returned_orders, 0) / order_count
    unit: "%"
