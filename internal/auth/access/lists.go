package access

// RoleNames lists the roles, in the order written.
func (m *Model) RoleNames() []string { return roleNames(m.roles) }

// Services lists the services, in the order written. The list must not be changed.
func (m *Model) Services() []*Service { return m.services }

// Describe gives what access.yml says that a service is for.
func (m *Model) Describe(service *Service) string {
	decl, _ := m.decl.Services.Get(service.Name)
	return decl.Description
}

// NeedsSponsors reports whether there is a directory.
func (m *Model) NeedsSponsors() bool { return m.directory != nil }
