setup: fixtures.sql
tests:
  - name: a user sees only their own notes
    as: {sub: ada}
    call: {tool: notes_list}
    expect: {result: {total: 1, data: [{body: Buy milk}]}}
  - name: nobody lists without signing in
    call: {tool: notes_list}
    expect: {error: unauthenticated}
  - name: a new note is its writer's
    as: {sub: bob}
    call: {tool: notes_create, arguments: {body: Water the plants}}
    expect: {result: {data: {author: bob}}}
  - name: a user deletes nothing
    as: {sub: ada}
    call: {tool: notes_delete, arguments: {id: 101}}
    expect: {error: forbidden}
  - name: an admin deletes any note
    as: {sub: root, roles: [admin]}
    call: {tool: notes_delete, arguments: {id: 102}}
    expect: {result: {success: true}}
