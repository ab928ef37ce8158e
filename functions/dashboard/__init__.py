"""The dashboard: pages that show the queue, any run, insights and the audit. It only reads."""
