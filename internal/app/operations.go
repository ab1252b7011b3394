package app

import "context"

// operationsState is the part of Loaded that operations/ gives.
type operationsState struct{}

// loadOperations adds the operations, with their routes and the workers that send their calls.
func (c *compiler) loadOperations(context.Context) {}
