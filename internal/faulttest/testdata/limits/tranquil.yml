name: limits
database: ${DATABASE_URL}
auth:
  jwt: {secret: "${JWT_SECRET}", audience: [limits]}
security: {auth: bearer}
limits: {timeout: "${TIMEOUT:30s}"}
