name: desk
database: ${DATABASE_URL}
auth:
  jwt: {secret: "${JWT_SECRET}", audience: [desk]}
policies:
  managers: {role: manager}
integrations:
  bank: {url: "${BANK_URL}", secret: "${BANK_SECRET}"}
mcp: {stateful: "${STATEFUL:false}"}
limits: {timeout: "${TIMEOUT:30s}"}
