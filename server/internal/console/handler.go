package console

import (
	"context"
	"errors"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/internal/engine/tenant"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A handler serves one HTTP request to the console. It holds the session and the response.
type handler struct {
	*console
	w     http.ResponseWriter
	r     *http.Request
	query url.Values
	ctx   context.Context    // carries the token to the API
	who   *v1.WhoAmIResponse // nil where there is no session

	// justAnswered collapses the page's answer forms, so that the second click of a double click hits no button.
	justAnswered bool
}

// serve checks the request's origin, session and roles, and then serves it.
func (h *handler) serve(to route) error {
	if h.origins.Check(h.r) != nil {
		return status.Error(codes.PermissionDenied, "This form was sent from another site, so nothing was done. Open the console and try again.")
	}
	if to.needs != "" {
		if err := h.resumeSession(); err != nil {
			return err
		}
		if !h.may(to.needs) {
			const format = "This page needs the call %s, which is not for the role %s. Ask an admin for a grant that has it."
			return status.Errorf(codes.PermissionDenied, format, to.needs, strings.Join(h.who.GetGrant().GetRoles(), " or "))
		}
	}
	return to.serve(h)
}

// may reports whether the user's roles cover a method of the API.
func (h *handler) may(method string) bool { return tenant.May(h.who.GetGrant().GetRoles(), method) }

// readForm reads a form of at most maxBytes, and refuses one that was rendered for another user. None of it goes to disk.
func (h *handler) readForm(maxBytes int64) (url.Values, error) {
	h.r.Body = http.MaxBytesReader(h.w, h.r.Body, maxBytes)
	err := h.r.ParseForm()
	if err == nil {
		err = h.r.ParseMultipartForm(maxBytes)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, status.Errorf(codes.ResourceExhausted, "The form is larger than %d KiB. Send less.", maxBytes>>10)
	} else if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return nil, invalid("The form cannot be read: %v.", err)
	}
	return h.r.PostForm, h.checkFormUser(h.r.PostForm.Get(formUserField))
}

// withForm returns a route's function that reads the form, and then serves it.
func withForm(maxBytes int64, serve func(*handler, url.Values) error) func(*handler) error {
	return func(h *handler) error {
		form, err := h.readForm(maxBytes)
		if err != nil {
			return err
		}
		return serve(h, form)
	}
}

// uploads returns the files in one field of the form that was read.
func (h *handler) uploads(field string) []*multipart.FileHeader {
	if h.r.MultipartForm == nil {
		return nil
	}
	return h.r.MultipartForm.File[field]
}

func (h *handler) redirect(to string) error {
	h.w.Header().Set("Location", to)
	h.w.WriteHeader(http.StatusSeeOther)
	return nil
}

// write starts the timeout itself, since a backtest may take any time before it.
func (h *handler) write(body []byte) error {
	_ = http.NewResponseController(h.w).SetWriteDeadline(time.Now().Add(writeTimeout)) // it fails only when the client has gone
	_, err := h.w.Write(body)
	return err
}

// An optional is the result of a call that a page can do without. It is empty where the user may not make the call.
type optional[T any] struct {
	Answer  T
	Problem string
}

func callIfAllowed[Req, Res any](h *handler, method string, call func(context.Context, Req, ...grpc.CallOption) (Res, error), req Req) optional[Res] {
	if !h.may(method) {
		return optional[Res]{}
	}
	res, err := call(h.ctx, req)
	return optional[Res]{res, message(err)}
}
