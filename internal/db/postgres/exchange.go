package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
)

// exchange is one pipelined round trip: a request, with commands such as BEGIN and COMMIT before and after it.
type exchange struct {
	*pgconn.Pipeline
	// pending counts the replies that come before the request's own.
	pending int
	// If otherStamp is set, the first row among those is a stamp. It is put there unless it equals stamp.
	stamp      string
	otherStamp *string
}

func (c *connection) start(ctx context.Context, before []string) exchange {
	x := exchange{Pipeline: c.StartPipeline(ctx), pending: len(c.evicted) + len(before)}
	for _, name := range c.evicted {
		x.SendDeallocate(name)
	}
	c.evicted = c.evicted[:0]
	x.commands(before)
	return x
}

func (x *exchange) commands(texts []string) {
	for _, text := range texts {
		x.SendQueryParams(text, nil, nil, nil, nil)
	}
}

// send adds the commands that follow the request, flushes the pipeline, and reads up to the request's reply.
func (x *exchange) send(after []string) error {
	x.commands(after)
	err := x.Sync()
	for ; err == nil && x.pending > 0; x.pending-- {
		var reply any
		reply, err = x.GetResults()
		if rows, hasRows := reply.(*pgconn.ResultReader); hasRows && err == nil {
			if x.otherStamp != nil && rows.NextRow() {
				if found := rows.Values()[0]; string(found) != x.stamp {
					*x.otherStamp = string(found)
				}
				x.otherStamp = nil
			}
			_, err = rows.Close()
		}
	}
	return err
}

// finish reads the remaining replies, and returns err or else the first error among them.
func (x *exchange) finish(err error) error {
	if closing := x.Close(); err == nil {
		return closing
	}
	return err
}

var errUnexpectedReply = errors.New("the server's answer does not fit the request")

// next reads a reply of a known type.
func next[T any](x *exchange) (*T, error) {
	answer, err := x.GetResults()
	if err != nil {
		return nil, err
	}
	typed, fits := answer.(*T)
	if !fits {
		return nil, errUnexpectedReply
	}
	return typed, nil
}

// run sends commands in one round trip.
func (c *connection) run(ctx context.Context, commands ...string) error {
	x := c.start(ctx, commands)
	return x.finish(x.send(nil))
}

// lookUp runs one of the engine's own small queries, and returns its cells as text.
func (c *connection) lookUp(ctx context.Context, query string, args ...string) ([][][]byte, error) {
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = []byte(arg)
	}
	result := c.ExecParams(ctx, query, values, nil, nil, nil).Read()
	return result.Rows, result.Err
}
