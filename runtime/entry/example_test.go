package entry_test

import (
	"fmt"
	"net/http"

	"github.com/edgeforge/edgeforge/runtime/entry"
	"github.com/edgeforge/edgeforge/runtime/worker"
)

var program = entry.Register(func(*worker.Env) (worker.Handlers, error) {
	hello := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "Hello.") }
	return worker.Handlers{Fetch: http.HandlerFunc(hello)}, nil
})

// This is a whole main package. Run beside a wrangler.jsonc, it serves until it is interrupted.
func Example() {
	program.Main()
}
