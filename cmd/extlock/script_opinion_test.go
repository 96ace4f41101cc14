package main

// This script command stands in for a model's server.

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/extlock/extlock/internal/dev/testserver"
)

func init() { commands["opinion-model"] = scriptOpinionModel }

// opinion-model serves chat completions at $MODEL_URL. It answers with the text of
// $WORK/answer, and logs each request's key and messages in $WORK/asked.
func scriptOpinionModel(ts *testscript.TestScript, _ bool, _ []string) {
	work := ts.Getenv("WORK")
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Messages []struct{ Content string } }
		answer, err := os.ReadFile(filepath.Join(work, "answer"))
		if err != nil || json.NewDecoder(r.Body).Decode(&request) != nil {
			http.Error(w, "no such model", http.StatusNotFound)
			return
		}
		log, err := os.OpenFile(filepath.Join(work, "asked"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		if err == nil {
			defer log.Close()
			fmt.Fprintln(log, r.Header.Get("Authorization"), request.Messages)
		}
		choice := testserver.Object{"message": testserver.Object{"content": string(answer)}, "finish_reason": "stop"}
		fmt.Fprint(w, testserver.JSON(testserver.Object{"choices": []testserver.Object{choice}}))
	})
	ts.Setenv("MODEL_URL", testserver.Serve(testOf(ts), mux).URL+"/v1")
}
