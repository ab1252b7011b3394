tests:
  - name: anyone sees the products, but not what they cost the shop
    call: {tool: products_list, arguments: {sort: name, limit: 1}}
    expect: {result: {total: 4, data: [{name: Assam, price: "8.50"}]}, absent: [cost]}

  - name: the same holds over REST
    steps:
      - http: {path: /api/products/2}
        expect: {result: {data: {name: Sencha}}, absent: [cost]}
      - http: {path: "/api/products/_aggregate?metrics=max:price"}
        expect: {result: {data: [{max_price: "149.00"}]}}
      - http: {path: "/api/products/_aggregate?metrics=max:cost"}
        expect: {error: invalid_arguments}

  - name: all else needs a token
    steps:
      - list: tools
        expect: {result: {tools: [products_list, products_read]}}
      - http: {path: /orders/T-101}
        expect: {status: 401}

  - name: a user with no grants sees no orders, and none of the staff's tools
    as: {sub: stranger}
    steps:
      - call: {tool: orders_list}
        expect: {result: {total: 0}}
      - call: {tool: sales}
        expect: {error: forbidden}
      - call: {tool: ship-order, arguments: {number: T-105}}
        expect: {error: forbidden}
      - read: ui://shop/open-orders
        expect: {error: forbidden}
