name: notes
database: sqlite:notes.db
policies:
  users: IsAuthenticated
