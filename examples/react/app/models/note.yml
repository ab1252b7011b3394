description: A private note.
owner: author
permissions: {list: IsAuthenticated, read: IsOwner, create: IsAuthenticated, delete: IsAdmin}
mcp: {methods: [list, create, delete]}
