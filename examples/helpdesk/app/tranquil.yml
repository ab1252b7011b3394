name: helpdesk
database: ${DATABASE_URL:sqlite:helpdesk.db}
policies:
  agents: "'agent' in principal.roles"
coverage:
  thresholds: {all: 100}
