as: {server: support, session: "1"}
grants:
  - {to: "service:help-desk", role: "store:host", object: "1"}
  - {to: "service:help-desk", role: "operation:issuer", object: refund-order}
  - {to: "user:olga", role: "root:owner"}
replies:
  - {integration: payments, path: /refunds, body: {id: pay-1}}
tests:
  - name: a session sees the orders of its own customer
    call: {tool: my_orders}
    expect: {result: {data: [{number: T-105}, {number: T-102}, {number: T-101}]}}

  - name: until it is verified, a session sees the products alone
    as: {server: support, session: ""}
    steps:
      - call: {tool: products}
        expect: {result: {total: 4}, absent: [cost]}
      - call: {tool: my_orders}
        expect: {error: not_verified}

  - name: the help desk has no sessions for the customers of another store
    as: {server: support, session: "3"}
    call: {tool: my_orders}
    expect: {error: forbidden}

  - name: a revoke stops a session that is running
    steps:
      - call: {tool: my_orders}
      - revoke: [{to: "service:help-desk", role: "store:host", object: "1"}]
        call: {tool: my_orders}
        expect: {error: forbidden}

  - name: a small refund is paid at once, and only once
    steps:
      - call: {tool: refund, arguments: {request_key: a, number: T-101, amount: 10}}
        expect:
          result: {kind: accepted, result: {refund: 1}}
          calls: [{integration: payments, path: /refunds, body: {amount: "10.00"}}]
      - call: {tool: refund, arguments: {request_key: a, number: T-101, amount: 10}}
        expect: {result: {kind: accepted, result: {refund: 1}}, calls: []}
      - call: {tool: refund_status, arguments: {request_key: a}}
        expect: {result: {calls: [{delivery: delivered, publication: published}]}}
      - as: {sub: olga}
        call: {tool: refunds_list}
        expect: {result: {data: [{amount: "10.00", payment: pay-1}]}}
      - as: {sub: stranger}
        call: {tool: refunds_list}
        expect: {result: {total: 0}}

  - name: no refund is for more than is left, or for another's order
    steps:
      - call: {tool: refund, arguments: {request_key: a, number: T-101, amount: 20}}
      - call: {tool: refund, arguments: {request_key: b, number: T-101, amount: 5}}
        expect: {result: {kind: refused}, contains: more than is left, calls: []}
      - call: {tool: refund, arguments: {request_key: c, number: T-103, amount: 5}}
        expect: {result: {kind: refused}, contains: no shipped order, calls: []}

  - name: a large refund waits for the owner
    steps:
      - call: {tool: refund, arguments: {request_key: a, number: T-102, amount: 149}}
        expect: {result: {kind: pending_review}, calls: []}
        save: {request: invocation_id}
      - as: {sub: olga, roles: [admin]}
        call: {tool: ops_waiting_reviews}
        expect: {result: {data: [{operation: refund-order}]}, absent: [T-102]}
      - as: {sub: olga}
        http: {method: POST, path: "/_tranquil/reviews/${request}/approve"}
        expect: {calls: [{integration: payments, body: {amount: "149.00"}}]}

  - name: a clerk who may invoke the operation still cannot make a refund
    as: {sub: carl, roles: [staff]}
    grants:
      - {to: "user:carl", role: "store:clerk", object: "1"}
      - {to: "user:carl", role: "operation:invoker", object: refund-order}
    call: {tool: refund-order, arguments: {request_key: a, customer: 1, number: T-101, amount: 10}}
    expect: {error: forbidden, calls: []}
