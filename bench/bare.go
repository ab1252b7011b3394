package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// Bare runs the workload's query, with the row rule written by hand, and writes the bytes that
// Tranquil does. It checks no token and no argument, and logs nothing. It shares Tranquil's database
// layer, so that the difference between the two is all that lies above that.
func Bare(engine db.Engine) http.Handler {
	query := db.Query(fmt.Sprintf(Query, "batch = ? AND owner = ?"), value.Int(0), value.Text(Subject))
	type buffers struct{ result, reply []byte }
	pool := sync.Pool{New: func() any { return new(buffers) }}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Params struct{ Arguments struct{ Batch int64 } }
		}
		body, err := io.ReadAll(r.Body)
		if err != nil || json.Unmarshal(body, &request) != nil {
			http.Error(w, "not a request", http.StatusBadRequest)
			return
		}
		b := pool.Get().(*buffers)
		defer pool.Put(b)

		var encoder db.RowEncoder
		result, count := b.result[:0], int64(0)
		result = append(result, `{"rows":[`...)
		batch := db.Arg{Value: value.Int(request.Params.Arguments.Batch), Type: query.Args[0].Type}
		err = engine.Query(r.Context(), db.SQL{Text: query.Text, Args: []db.Arg{batch, query.Args[1]}}, func(row db.Row) error {
			if count++; count > 1 {
				result = append(result, ',')
			}
			result = encoder.Append(result, row)
			return nil
		})
		if err != nil {
			http.Error(w, "the query failed", http.StatusInternalServerError)
			return
		}
		b.result = append(strconv.AppendInt(append(result, `],"rowCount":`...), count, 10), '}')
		b.reply = appendReply(b.reply[:0], b.result)
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(b.reply)))
		_, _ = w.Write(b.reply)
	})
}

func appendReply(reply, result []byte) []byte {
	reply = append(reply, `{"jsonrpc":"2.0","id":1,"result":{"structuredContent":`...)
	reply = append(append(reply, result...), `,"content":[{"type":"text","text":`...)
	return append(value.AppendString(reply, result), "}]}}"...)
}
