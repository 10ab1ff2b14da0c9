package offline

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/match"
)

// Cluster holds the objects that rules read beside the one they judge. Nothing is ever written to it.
type Cluster interface {
	// Find returns the objects that fit a query.
	Find(ctx context.Context, query Query) ([]map[string]any, error)
	// Call answers a request to a path of the API server.
	Call(ctx context.Context, method, urlPath string, body []byte) (any, error)
	// Namespaced reports whether objects of a kind live in namespaces.
	Namespaced(ctx context.Context, kind schema.GroupVersionKind) (bool, error)
	// Authorize answers a SubjectAccessReview.
	Authorize(
		ctx context.Context, review authorizationv1.SubjectAccessReviewSpec,
	) (authorizationv1.SubjectAccessReviewStatus, error)
}

// Query picks objects. An empty namespace or name, or a nil selector, stands for any.
type Query struct {
	Kind            match.Kind
	Namespace, Name string
	Selector        labels.Selector
}

func (q Query) picks(object map[string]any) bool {
	return q.Kind.Fits(document.Kind(object), q.Kind.Subresource) &&
		(q.Name == "" || q.Name == document.Name(object)) &&
		(q.Namespace == "" || q.Namespace == document.Namespace(object)) &&
		(q.Selector == nil || q.Selector.Matches(labels.Set(labelsOf(object))))
}

func labelsOf(object map[string]any) map[string]string {
	set := map[string]string{}
	for key, value := range document.Labels(object) {
		set[key] = fmt.Sprint(value)
	}
	return set
}

// Store is a Cluster made of objects from files. CustomResourceDefinitions among them give plurals and scopes.
type Store struct {
	objects []map[string]any
}

// NewStore returns a store of objects. Of two with the same ID, the first counts.
func NewStore(objects ...[]map[string]any) *Store {
	store, seen := &Store{}, map[ID]bool{}
	for _, object := range slices.Concat(objects...) {
		if id := IDOf(object); !seen[id] {
			seen[id] = true
			store.objects = append(store.objects, object)
		}
	}
	return store
}

// Find implements Cluster.
func (s *Store) Find(_ context.Context, query Query) ([]map[string]any, error) {
	var found []map[string]any
	for _, object := range s.objects {
		if query.picks(object) {
			found = append(found, object)
		}
	}
	return found, nil
}

// Namespaced implements Cluster.
func (s *Store) Namespaced(_ context.Context, kind schema.GroupVersionKind) (bool, error) {
	if definition := s.definitionOf(kind.GroupKind()); definition != nil {
		return document.String(definition, "scope") != "Cluster", nil
	}
	return !IsClusterScoped(kind.GroupKind()), nil
}

// guessesScope reports whether a kind is a custom one whose definition is not at hand.
func (s *Store) guessesScope(kind schema.GroupVersionKind) bool {
	return !scheme.Scheme.Recognizes(kind) && s.definitionOf(kind.GroupKind()) == nil
}

// Authorize implements Cluster. Files cannot tell who may do what.
func (*Store) Authorize(
	context.Context, authorizationv1.SubjectAccessReviewSpec,
) (status authorizationv1.SubjectAccessReviewStatus, err error) {
	return status, errors.New("the authorizer needs a cluster")
}

// Call implements Cluster for a GET of one object or of a list, with label and field selectors.
func (s *Store) Call(_ context.Context, method, urlPath string, _ []byte) (any, error) {
	address, err := url.Parse(urlPath)
	if err != nil {
		return nil, err
	}
	paths := request.RequestInfoFactory{
		APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api"),
	}
	asked, err := paths.NewRequestInfo(&http.Request{Method: method, URL: &url.URL{Path: address.Path}})
	if err != nil || method != http.MethodGet || !asked.IsResourceRequest || asked.Subresource != "" {
		return nil, errors.New("without a cluster, only a GET of an object or a list can be answered")
	}
	items, err := s.list(asked, address.Query())
	switch {
	case err != nil:
		return nil, err
	case asked.Name == "":
		return map[string]any{"apiVersion": "v1", "kind": "List", "items": items}, nil
	case len(items) == 0:
		return nil, apierrors.NewNotFound(schema.GroupResource{Group: asked.APIGroup, Resource: asked.Resource}, asked.Name)
	default:
		return items[0], nil
	}
}

func (s *Store) list(asked *request.RequestInfo, parameters url.Values) ([]any, error) {
	byLabel, err := labels.Parse(parameters.Get("labelSelector"))
	if err != nil {
		return nil, err
	}
	byField, err := fields.ParseSelector(parameters.Get("fieldSelector"))
	if err != nil {
		return nil, err
	}
	kind := match.Kind{Group: asked.APIGroup, Version: asked.APIVersion, Kind: "*"}
	query := Query{Kind: kind, Namespace: asked.Namespace, Name: asked.Name, Selector: byLabel}
	if asked.Resource == "namespaces" {
		query.Namespace = ""
	}
	items := []any{}
	for _, object := range s.objects {
		if query.picks(object) && s.plural(document.Kind(object)) == asked.Resource && byField.Matches(fieldsOf(object)) {
			items = append(items, object)
		}
	}
	return items, nil
}

func (s *Store) plural(kind schema.GroupVersionKind) string {
	if definition := s.definitionOf(kind.GroupKind()); definition != nil {
		return document.String(definition, "names", "plural")
	}
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	// The guess makes "gatewaies" of Gateway.
	return strings.NewReplacer("waies", "ways", "keies", "keys").Replace(plural.Resource)
}

// definitionOf returns the spec of a kind's CustomResourceDefinition, or nil.
func (s *Store) definitionOf(kind schema.GroupKind) map[string]any {
	for _, object := range s.objects {
		spec := document.Map(object, "spec")
		if object["kind"] == "CustomResourceDefinition" &&
			spec["group"] == kind.Group && document.String(spec, "names", "kind") == kind.Kind {
			return spec
		}
	}
	return nil
}

// fieldsOf lets a field selector read any field of an object.
type fieldsOf map[string]any

func (f fieldsOf) Has(path string) bool { return f.Get(path) != "" }

func (f fieldsOf) Get(path string) string {
	if value := document.Get(map[string]any(f), strings.Split(path, ".")...); value != nil {
		return fmt.Sprint(value)
	}
	return ""
}
