package offline

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"

	"github.com/spf13/pflag"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/match"
	"github.com/pedalion/pedalion/internal/lookup"
)

// Connection says which cluster to read, as kubectl's flags do.
type Connection struct {
	Kubeconfig, Context string
}

// BindFlags adds --kubeconfig and --context.
func (c *Connection) BindFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Kubeconfig, "kubeconfig", "", "kubeconfig file (default $KUBECONFIG, then ~/.kube/config)")
	flags.StringVar(&c.Context, "context", "", "kubeconfig context (default the current one)")
}

// Open connects to the cluster and learns its kinds.
func (c Connection) Open(ctx context.Context) (*Live, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.Kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: c.Context}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("this needs a cluster: give --kubeconfig, or set KUBECONFIG")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	cluster := &Live{}
	if cluster.account, err = lookup.NewAccount(config); err != nil {
		return nil, err
	}
	if cluster.catalog, err = lookup.NewCatalog(config); err != nil {
		return nil, err
	}
	return cluster, cluster.catalog.Refresh(ctx)
}

// Live is a real Cluster, read with the user's own rights.
type Live struct {
	account *lookup.Account
	catalog *lookup.Catalog
	// PageSize is how many objects List asks for at a time. Zero leaves the choice to the client.
	PageSize int64
}

// List yields the objects of a resource, a page at a time. An empty namespace stands for all.
func (l *Live) List(ctx context.Context, resource lookup.Resource, namespace string) iter.Seq2[map[string]any, error] {
	return l.account.For("").List(ctx, resource, namespace, metav1.ListOptions{Limit: l.PageSize})
}

// Find implements Cluster.
func (l *Live) Find(ctx context.Context, query Query) ([]map[string]any, error) {
	var found []map[string]any
	parent := query.Kind
	parent.Subresource = ""
	for _, resource := range l.catalog.Listable(parent) {
		objects, err := l.find(ctx, resource, query)
		if err != nil {
			return nil, err
		}
		found = append(found, objects...)
	}
	return found, nil
}

func (l *Live) find(ctx context.Context, resource lookup.Resource, query Query) ([]map[string]any, error) {
	client := l.account.For("")
	if query.Name != "" && query.Selector == nil && (query.Namespace != "" || !resource.Namespaced) {
		object, err := client.Get(ctx, resource, query.Namespace, query.Name)
		if apierrors.IsNotFound(err) {
			return nil, nil
		}
		return []map[string]any{object}, err
	}
	var options metav1.ListOptions
	if query.Selector != nil {
		options.LabelSelector = query.Selector.String()
	}
	var found []map[string]any
	for object, err := range client.List(ctx, resource, query.Namespace, options) {
		if err != nil {
			return nil, err
		}
		if query.Name == "" || query.Name == document.Name(object) {
			found = append(found, object)
		}
	}
	return found, nil
}

// Call implements Cluster. A POST is sent as a dry run, so that no policy writes through it.
func (l *Live) Call(ctx context.Context, method, urlPath string, body []byte) (any, error) {
	if method != http.MethodGet {
		address, err := url.Parse(urlPath)
		if err != nil {
			return nil, err
		}
		parameters := address.Query()
		parameters.Set("dryRun", metav1.DryRunAll)
		address.RawQuery = parameters.Encode()
		urlPath = address.String()
	}
	reply, err := l.account.For("").Raw(ctx, method, urlPath, body, 0)
	if err != nil {
		return nil, err
	}
	return document.Decode(reply)
}

// Namespaced implements Cluster.
func (l *Live) Namespaced(_ context.Context, kind schema.GroupVersionKind) (bool, error) {
	resource, found := l.catalog.ForKind(kind)
	if !found {
		return false, fmt.Errorf("the cluster does not serve %s %s", kind.GroupVersion(), kind.Kind)
	}
	return resource.Namespaced, nil
}

// Authorize implements Cluster.
func (l *Live) Authorize(
	ctx context.Context, spec authorizationv1.SubjectAccessReviewSpec,
) (status authorizationv1.SubjectAccessReviewStatus, err error) {
	reviews := l.account.Typed().AuthorizationV1().SubjectAccessReviews()
	review, err := reviews.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	if err != nil {
		return status, err
	}
	return review.Status, nil
}

// KindOf is the pattern that fits exactly one kind.
func KindOf(kind schema.GroupVersionKind) match.Kind {
	return match.Kind{Group: kind.Group, Version: kind.Version, Kind: kind.Kind}
}
