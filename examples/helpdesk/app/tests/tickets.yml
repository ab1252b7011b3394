setup: fixtures.sql
tests:
  - name: a customer sees only their own tickets
    as: {sub: bob}
    call: {tool: tickets_list}
    expect: {result: {total: 1}}
  - name: nobody lists without signing in
    call: {tool: tickets_list}
    expect: {error: unauthenticated}
  - name: a customer sees only the replies to their own tickets
    as: {sub: ada}
    call: {tool: replies_list}
    expect: {result: {total: 0}}
  - name: a hook records how a ticket came
    as: {sub: ada}
    http: {method: POST, path: /api/tickets, body: {subject: The plug is loose}}
    expect: {result: {data: {customer: ada, source: rest}}}
  - name: a closed ticket takes no reply
    as: {sub: ada}
    call: {tool: replies_create, arguments: {ticket_id: 103, body: Thanks}}
    expect: {error: conflict}
  - name: nobody replies to another's ticket
    as: {sub: ada}
    call: {tool: replies_create, arguments: {ticket_id: 102, body: Me too}}
    expect: {error: forbidden}
  - name: the inbox counts the replies of what the caller may see
    as: {sub: bob}
    call: {tool: inbox}
    expect: {result: {tickets: [{id: 102, replies: 1}]}}
  - name: an agent answers and closes in one step
    as: {sub: sam, roles: [agent]}
    call: {tool: resolve_ticket, arguments: {ticket: 101, answer: Change the bulb.}}
    expect: {result: {status: closed}}
  - name: a customer resolves nothing
    as: {sub: ada}
    call: {tool: resolve_ticket, arguments: {ticket: 101, answer: Never mind.}}
    expect: {error: forbidden}
  - name: a customer replies to their own ticket
    as: {sub: ada}
    call: {tool: replies_create, arguments: {ticket_id: 101, body: It got worse.}}
    expect: {result: {data: {author: ada}}}
  - name: a customer reads their own ticket
    as: {sub: ada}
    http: {method: GET, path: /api/tickets/101}
    expect: {result: {data: {subject: The lamp flickers}}}
  - name: a count leaves out the tickets of others
    as: {sub: ada}
    http: {method: GET, path: /api/tickets/_aggregate}
    expect: {result: {data: [{count: 2}]}}
  - name: an agent rewords a ticket
    as: {sub: sam, roles: [agent]}
    http: {method: PATCH, path: /api/tickets/101, body: {subject: Flickering lamp}}
    expect: {result: {data: {subject: Flickering lamp}}}
  - name: a customer changes no ticket
    as: {sub: ada}
    http: {method: PATCH, path: /api/tickets/101, body: {subject: Urgent}}
    expect: {error: forbidden}
