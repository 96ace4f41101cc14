package testserver

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"
)

// A Fault answers a request in place of the healthy handler.
type Fault func(w http.ResponseWriter, r *http.Request, healthy http.Handler)

// Status answers with a code, a text and pairs of header name and value.
func Status(code int, text string, header ...string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		for i := 0; i+1 < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(code)
		_, _ = w.Write([]byte(text))
	}
}

// Redirect sends the client elsewhere.
func Redirect(to string) Fault { return Status(http.StatusFound, "", "Location", to) }

// Hang says nothing until the client gives up.
func Hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.Copy(io.Discard, r.Body) // until then the server does not notice that the client has gone
	<-r.Context().Done()
}

// Delay answers properly, but late.
func Delay(d time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, healthy http.Handler) {
		time.Sleep(d)
		healthy.ServeHTTP(w, r)
	}
}

// CutShort sends half of the answer and drops the connection.
func CutShort(w http.ResponseWriter, r *http.Request, healthy http.Handler) {
	half(w, r, healthy)
	panic(http.ErrAbortHandler)
}

// Stall sends half of the answer and then nothing.
func Stall(w http.ResponseWriter, r *http.Request, healthy http.Handler) {
	half(w, r, healthy)
	<-r.Context().Done()
}

func half(w http.ResponseWriter, r *http.Request, healthy http.Handler) {
	whole := httptest.NewRecorder()
	healthy.ServeHTTP(whole, r)
	maps.Copy(w.Header(), whole.Header())
	w.Header().Set("Content-Length", strconv.Itoa(whole.Body.Len()))
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	_ = http.NewResponseController(w).Flush()
}

// Authorized lets through only requests with this Authorization header.
func Authorized(value string, h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != value {
			Status(http.StatusUnauthorized, "", "WWW-Authenticate", `Basic realm="test"`)(w, r, h)
			return
		}
		h.ServeHTTP(w, r)
	})
}
