package console

import (
	"context"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/internal/engine/tenant"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A visit is one request to the console.
type visit struct {
	*console
	w     http.ResponseWriter
	r     *http.Request
	query url.Values
	ctx   context.Context    // carries the token to the API
	who   *v1.WhoAmIResponse // nil where there is no session

	// justAnswered folds the page's answer forms away, so that the second tap of a double one lands on no button.
	justAnswered bool
}

func (v *visit) follow(to route) error {
	if v.origins.Check(v.r) != nil {
		return status.Error(codes.PermissionDenied, "This form was sent from another site, so nothing was done. Open the console and try again.")
	}
	if to.needs != "" {
		if err := v.resume(); err != nil {
			return err
		} else if !v.may(to.needs) {
			return status.Errorf(codes.PermissionDenied, "This page needs the call %s, which is not for the role %s. Ask an admin for a grant that has it.",
				to.needs, strings.Join(v.who.GetGrant().GetRoles(), " or "))
		}
	}
	return to.serve(v)
}

// may reports whether the visitor's roles cover a method of the API.
func (v *visit) may(method string) bool { return tenant.May(v.who.GetGrant().GetRoles(), method) }

// form reads a form of at most some bytes, and refuses one that was drawn for someone else. None of it goes to disk.
func (v *visit) form(most int64) (url.Values, error) {
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, most)
	err := v.r.ParseForm()
	if err == nil {
		err = v.r.ParseMultipartForm(most)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, status.Errorf(codes.ResourceExhausted, "The form is larger than %d KiB. Send less.", most>>10)
	} else if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return nil, invalid("The form cannot be read: %v.", err)
	}
	return v.r.PostForm, v.checkSigner(v.r.PostForm.Get(signerField))
}

// uploads returns the files in one field of the form that was read.
func (v *visit) uploads(field string) []*multipart.FileHeader {
	if v.r.MultipartForm == nil {
		return nil
	}
	return v.r.MultipartForm.File[field]
}

func (v *visit) redirect(to string) error {
	v.w.Header().Set("Location", to)
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}

// write starts the timeout itself, since a backtest may take any time before it.
func (v *visit) write(body []byte) error {
	_ = http.NewResponseController(v.w).SetWriteDeadline(time.Now().Add(writeTimeout)) // it fails only when the client has gone
	_, err := v.w.Write(body)
	return err
}

func invalid(format string, args ...any) error {
	return status.Error(codes.InvalidArgument, fmt.Sprintf(format, args...))
}

// message returns an error's words, or none for nil.
func message(err error) string { return status.Convert(err).Message() }

// isUsersFault reports whether an error is one to show beside the form that led to it.
func isUsersFault(err error) bool {
	code := status.Code(err)
	return code == codes.InvalidArgument || code == codes.NotFound || code == codes.FailedPrecondition || code == codes.ResourceExhausted
}

// describe returns the HTTP status of an error, or of none, with a heading.
func describe(err error) (int, string) {
	switch status.Code(err) {
	case codes.OK:
		return http.StatusOK, ""
	case codes.InvalidArgument:
		return http.StatusBadRequest, "That cannot be used"
	case codes.ResourceExhausted:
		if len(status.Convert(err).Details()) > 0 { // which say when to try again
			return http.StatusTooManyRequests, "The server is busy"
		}
		return http.StatusRequestEntityTooLarge, "That is too large"
	case codes.Unauthenticated:
		return http.StatusUnauthorized, "Sign in"
	case codes.PermissionDenied:
		return http.StatusForbidden, "That is not allowed"
	case codes.NotFound:
		return http.StatusNotFound, "Not found"
	case codes.FailedPrecondition, codes.AlreadyExists, codes.Aborted:
		return http.StatusConflict, "That cannot be done now"
	case codes.Unavailable, codes.Canceled, codes.DeadlineExceeded:
		return http.StatusServiceUnavailable, "The server cannot answer just now"
	default:
		return http.StatusInternalServerError, "Something went wrong"
	}
}

func (v *visit) fail(err error) {
	if status.Code(err) == codes.Unauthenticated {
		v.sendToSignIn()
		return
	}
	code, title := describe(err)
	if err := v.render(code, page{template: "failure", Title: title, Data: failure{code, title, message(err), v.cameFrom()}}); err != nil {
		http.Error(v.w, "the page cannot be drawn; the server's log has the cause", http.StatusInternalServerError)
	}
}

// cameFrom returns the console's page that led here, or its first.
func (v *visit) cameFrom() string {
	if from, err := url.Parse(v.r.Referer()); err == nil && from.Host == v.r.Host {
		return inside(from.RequestURI())
	}
	return Path
}

type failure struct {
	Status               int
	Title, Message, Back string
}

// An aside is a call that a page can do without. It is empty where the visitor may not make it.
type aside[T any] struct {
	Answer  T
	Problem string
}

func ask[T any](v *visit, method string, call func() (T, error)) (a aside[T]) {
	if v.may(method) {
		var err error
		a.Answer, err = call()
		a.Problem = message(err)
	}
	return a
}
