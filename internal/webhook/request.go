package webhook

import (
	"bytes"
	"errors"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
)

const (
	// MaxBody is the largest AdmissionReview. It holds two objects, and the API server accepts 3 MiB for each.
	MaxBody = 16 << 20
	// Bodies up to smallBody are read before they are counted against the load, and their buffers are reused.
	smallBody = 64 << 10
	// readTimeout keeps a caller that sends a large body slowly from holding its share of the load for long.
	readTimeout = 10 * time.Second
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func recycle(buffer *bytes.Buffer) {
	if buffer.Cap() <= 2*smallBody {
		buffer.Reset()
		buffers.Put(buffer)
	}
}

// read decodes the request and counts it against the load. Unless it fails, the caller must release its size.
func (h *Handler) read(
	w http.ResponseWriter, r *http.Request, loan *document.Loan,
) (request *engine.Request, size int64, err error) {
	if r.Method != http.MethodPost {
		return nil, 0, refuse(http.StatusMethodNotAllowed, "an AdmissionReview must be sent by POST")
	}
	body := buffers.Get().(*bytes.Buffer)
	defer recycle(body)
	if size, err = h.readBody(w, r, body); err != nil {
		return nil, 0, err
	}
	if request, err = h.decode(body.Bytes(), loan); err != nil {
		h.load.release(size)
	}
	return request, size, err
}

func (h *Handler) readBody(w http.ResponseWriter, r *http.Request, body *bytes.Buffer) (size int64, err error) {
	if size = r.ContentLength; size < 0 {
		size = MaxBody
	}
	switch {
	case size > MaxBody:
		return 0, errTooLarge
	case size <= smallBody:
		if _, err := body.ReadFrom(r.Body); err != nil {
			return 0, refuse(http.StatusBadRequest, "reading the AdmissionReview: %w", err)
		}
		return size, h.load.acquire(size)
	}
	if err := h.load.acquire(size); err != nil {
		return 0, err
	}
	controller := http.NewResponseController(w)
	_ = controller.SetReadDeadline(time.Now().Add(readTimeout)) // Not every connection has deadlines.
	body.Grow(int(max(r.ContentLength, 0)) + bytes.MinRead)
	if _, err = body.ReadFrom(http.MaxBytesReader(w, r.Body, MaxBody)); err == nil {
		_ = controller.SetReadDeadline(time.Time{})
		return size, nil
	}
	h.load.release(size)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return 0, errTooLarge
	}
	return 0, refuse(http.StatusBadRequest, "reading the AdmissionReview: %w", err)
}

var errTooLarge = refuse(http.StatusRequestEntityTooLarge,
	"the AdmissionReview is larger than the limit of %d MiB", MaxBody>>20)

func (h *Handler) decode(body []byte, loan *document.Loan) (*engine.Request, error) {
	review, err := loan.Decode(body)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "malformed AdmissionReview: %w", err)
	}
	fields := document.Map(review, "request")
	request := engine.AdmissionRequest(fields)
	if problem := incomplete(request); problem != "" {
		return nil, refuse(http.StatusBadRequest, "malformed AdmissionReview: %s", problem)
	}
	request.ByOperator = request.User.Name == h.BackgroundUsername
	if request.Subresource == "" {
		return request, nil
	}
	parent := schema.GroupVersionResource{
		Group:    document.String(fields, "resource", "group"),
		Version:  document.String(fields, "resource", "version"),
		Resource: document.String(fields, "resource", "resource"),
	}
	if request.Kind, err = h.Kinds.KindFor(parent); err != nil {
		return nil, refuse(http.StatusInternalServerError, "finding the kind of %s: %w", parent, err)
	}
	return request, nil
}

// incomplete names what a request lacks. Without its object, a request would pass every pattern unjudged.
func incomplete(request *engine.Request) string {
	switch {
	case request.Fields == nil:
		return "request is missing"
	case document.String(request.Fields, "uid") == "":
		return "request.uid is missing"
	case request.Kind.Kind == "":
		return "request.kind is missing"
	}
	switch request.Operation {
	case engine.Create, engine.Update:
		if request.Object == nil {
			return "request.object must be an object"
		}
	case engine.Delete, engine.Connect:
	default:
		return "request.operation must be CREATE, UPDATE, DELETE or CONNECT"
	}
	return ""
}
