package web

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/room"
)

type holder struct {
	pace
	budget *budget
}

func (h *holder) cutOff() { go h.budget.set(h, 0) }

func TestOnlyAStalledClientLosesItsShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(10)
		first, second := &holder{budget: b}, &holder{budget: b}
		expect.Equal(t, b.take(first, 6), true)
		expect.Equal(t, b.take(second, 6), false)
		expect.Error(t, b.await(t.Context(), second, 6), room.ErrFull.Message) // the first is not waited for

		first.start()
		began := time.Now()
		go func() {
			for range 5 {
				time.Sleep(time.Second)
				first.moved(minRate)
			}
		}()
		expect.NoError(t, b.await(t.Context(), second, 6))
		expect.Equal(t, time.Since(began).Truncate(time.Second), 5*time.Second+maxStall)
		expect.Equal(t, b.take(first, 5), false)
	})
}

func TestTheNewestClaimIsServedFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(1)
		first, served := &holder{budget: b}, make(chan int)
		b.set(first, 1)
		for i := range 3 {
			go func() {
				waiter := &holder{budget: b}
				expect.NoError(t, b.await(t.Context(), waiter, 1))
				served <- i
				b.set(waiter, 0)
			}()
			synctest.Wait()
		}
		b.set(first, 0)
		expect.Equal(t, []int{<-served, <-served, <-served}, []int{2, 1, 0})
	})
}

func BenchmarkASmallRequest(b *testing.B) {
	reply := []byte(`{"status":"ok"}`)
	answer := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(reply) })
	for name, handler := range map[string]http.Handler{"bare": answer, "bounded": Bounded(answer)} {
		b.Run(name, func(b *testing.B) {
			w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/", nil)
			for b.Loop() {
				w.Body.Reset()
				handler.ServeHTTP(w, r)
			}
		})
	}
}
