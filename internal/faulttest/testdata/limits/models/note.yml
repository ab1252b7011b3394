name: Note
table: notes
permissions: {list: IsAuthenticated, read: IsAuthenticated}
queryFields: [id, body]
rest: /notes
mcp: {}
