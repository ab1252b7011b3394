name: shop
database: ${DATABASE_URL}
auth:
  jwt: {secret: "${JWT_SECRET}", audience: [shop]}
policies:
  clerks: {role: clerk}
integrations:
  bank: {url: "${BANK_URL}", secret: "${BANK_SECRET}"}
