package console

import (
	"cmp"
	"net/http"
	"net/url"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

// message returns an error's message, or "" for nil.
func message(err error) string { return status.Convert(err).Message() }

// isUserError reports whether an error is one to show beside the form that led to it.
func isUserError(err error) bool {
	code := status.Code(err)
	return code == codes.InvalidArgument || code == codes.NotFound || code == codes.FailedPrecondition || code == codes.ResourceExhausted
}

// httpStatusAndTitle returns the HTTP status of an error, or of none, with a heading.
func httpStatusAndTitle(err error) (int, string) {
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

func (h *handler) fail(err error) {
	code, title := httpStatusAndTitle(err)
	f := failure{Status: code, Title: title, Message: message(err), Back: h.cameFrom()}
	if code == http.StatusUnauthorized && h.r.Method == http.MethodPost {
		_, _ = h.readForm(maxForm) // only for what was typed
		f.Title, f.Message = "Your session has ended", "Nothing was recorded. Sign in again, and then send it once more."
		f.Back = link("sign-in", "next", f.Back, "ended", 1)
	}
	f.Typed = cmp.Or(h.r.PostForm.Get("note"), h.r.PostForm.Get("reason"))
	name := "failure"
	if wasAnswer := code == http.StatusUnauthorized && h.r.PostForm.Has("note"); wasAnswer || f.Typed != "" {
		name = "unsent"
	} else if code == http.StatusUnauthorized {
		h.sendToSignIn()
		return
	}
	if err := h.render(code, page{template: name, Title: f.Title, Data: f}); err != nil {
		http.Error(h.w, "the page cannot be drawn; the server's log has the cause", http.StatusInternalServerError)
	}
}

// cameFrom returns the console's page that led here, or else the home page.
func (h *handler) cameFrom() string {
	if from, err := url.Parse(h.r.Referer()); err == nil && from.Host == h.r.Host {
		return localAddress(from.RequestURI())
	}
	return Path
}

type failure struct {
	Status               int
	Title, Message, Back string
	Typed                string // the note or the reason in the form that was refused
}

// showWithError shows a page, even after an error that its user can correct in its form. Any other error is returned.
func (h *handler) showWithError(err error, p page) error {
	if err != nil && !isUserError(err) {
		return err
	}
	code, _ := httpStatusAndTitle(err)
	return h.render(code, p)
}
