"""The tables, the accounts, and how a store is opened."""
