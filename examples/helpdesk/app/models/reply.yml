description: A message on a ticket.
owner: author
permissions:
  list: IsAuthenticated
  read: visible(row.ticket_id)
  create: visible(row.ticket_id)
queryFields: [ticket_id]
mcp: {methods: [list, create]}
