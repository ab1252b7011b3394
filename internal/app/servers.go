package app

import "context"

// serversState is the part of Loaded that servers/ gives.
type serversState struct{}

// loadServers adds the named servers, once everything that they can offer is compiled.
func (c *compiler) loadServers(context.Context) {}
