"""GitHub: authentication, webhooks into inputs, observing, acting, and the wording of comments."""
