description: A customer's request for help.
owner: customer
permissions:
  list: IsAuthenticated
  read: IsOwner || policy('agents')
  create: IsAuthenticated
  update: policy('agents')
writeFields: [subject]
queryFields: [status]
rest: /api/tickets
mcp: {methods: [list, create]}
