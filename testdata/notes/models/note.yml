owner: author
permissions: {list: IsAuthenticated, read: IsOwner, create: IsAuthenticated, update: IsOwner}
mcp: {methods: [list, create]}
