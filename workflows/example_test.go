package workflows_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/edgeforge/edgeforge/workflows"
	"github.com/edgeforge/edgeforge/workflows/engine"
)

func Example() {
	checkout := workflows.Define(func(ctx context.Context, event workflows.Event[string], step *workflows.Step) (string, error) {
		config := &workflows.StepConfig{Retries: &workflows.Retries{Limit: 3}}
		return workflows.Do(ctx, step, "charge", config, func(ctx context.Context) (string, error) {
			if workflows.Attempt(ctx) == 1 {
				return "", errors.New("the bank is busy")
			}
			return "paid for " + event.Payload, nil
		})
	})

	// A Worker leaves this part to its host, and takes the binding from its Env.
	dir, err := os.MkdirTemp("", "workflows")
	check(err)
	defer os.RemoveAll(dir)
	host, err := engine.Open(dir, engine.Options{})
	check(err)
	defer host.Close()
	host.Start(func(ctx context.Context, run engine.Run) (json.RawMessage, error) {
		return checkout(ctx, run.Event, run.Steps)
	})
	orders := workflows.New(host.Workflow("checkout"))

	ctx := context.Background()
	order, err := orders.Create(ctx, workflows.Options{ID: "order-1", Params: "a teapot"})
	check(err)
	check(host.Settle(ctx))
	status, err := order.Status(ctx)
	check(err)
	fmt.Println(status.State, string(status.Output))

	_, err = orders.Create(ctx, workflows.Options{ID: "order-1"})
	fmt.Println(errors.Is(err, workflows.ErrAlreadyExists), err)
	// Output:
	// complete "paid for a teapot"
	// true (instance.already_exists) Workflow instance with id "order-1" already exists
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
