// Package worlds holds only tests. They draw schemas, apps, rows and callers at random, serve them, and
// compare every answer with that of a plain evaluator, which shares no code with the guard.
//
// Each world is a subtest that is named for its seed:
//
//	go test ./internal/authz/worlds -worlds 300
//	go test ./internal/authz/worlds -seed 217 -worlds 1 -v
//	go test ./internal/authz/worlds -run /sqlite -for 30m -parallel 16 -timeout 1h -v
//
// With -for, each test takes that long on each engine, so -parallel should let all of them run at once. The last lines say how many
// worlds and random queries each engine was given.
package worlds
