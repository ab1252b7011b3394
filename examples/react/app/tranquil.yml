name: notes
database: ${DATABASE_URL:sqlite:notes.db}
auth:
  jwt: {secret: "${JWT_SECRET}", audience: [notes]}
mcp:
  allowedOrigins: ["${PAGE_ORIGIN:http://127.0.0.1:5173}"]
coverage:
  thresholds: {all: 100}
